-- When a transfer was withdrawn, or zero. Its row is written again, and replaces the first.
ALTER TABLE adjustments ADD COLUMN IF NOT EXISTS cancelled Int64 DEFAULT 0;
