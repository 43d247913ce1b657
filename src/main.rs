/// It also replaces `malloc` for librdkafka, which allocates for every message.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    lastreader::cli::run()
}
