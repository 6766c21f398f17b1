SELECT count(*), sum(hash(place, id, customer, epoch_us(sold), city, quantity::BIGINT, price, paid, item)) FROM (SELECT row_number() OVER () AS place, * FROM '@IN@');
