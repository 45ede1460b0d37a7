-- The selector lists of the run's slot that passed over the most objects, in JSON. It is empty if none did.
ALTER TABLE runs ADD COLUMN IF NOT EXISTS scans String CODEC(ZSTD(1));

-- A view keeps the columns that it was made with.
CREATE OR REPLACE VIEW current_runs AS
SELECT * FROM runs FINAL
WHERE multiIf(
    grain = 'minute', (cluster, toStartOfHour(start)) NOT IN (SELECT cluster, start FROM runs
        WHERE grain = 'hour' AND NOT live AND start >= (SELECT toStartOfHour(minOrNull(start)) FROM runs WHERE grain = 'minute')),
    grain = 'hour' AND live, (cluster, start) NOT IN (SELECT cluster, toStartOfHour(start) FROM runs WHERE grain = 'minute'),
    true);
