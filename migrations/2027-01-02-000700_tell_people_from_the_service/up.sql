-- Release 0.1.0 let a person act under the service's own name, and pruning would take their rows for the service's.
-- The service itself wrote only these three kinds.
UPDATE history SET actor = 'user lastreader'
WHERE actor = 'lastreader'
    AND change NOT LIKE 'found `%'
    AND change NOT LIKE 'voided the answer of `%'
    AND change NOT LIKE 'reopened it: %';
