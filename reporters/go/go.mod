module lastreader

go 1.23
