-- What a report by account needs of a closed month, as JSON. It is empty for an open one.
ALTER TABLE priced_months ADD COLUMN IF NOT EXISTS abstract String CODEC(ZSTD(1));
