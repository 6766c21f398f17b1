SELECT count(*), sum(hash(day, id, customer, epoch_us(sold), city, quantity::BIGINT, price, paid, item)) FROM read_parquet('@IN@/*/*.parquet', hive_partitioning = true);
