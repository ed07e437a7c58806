create table if not exists raw_spend (day text, channel text, campaign text, spend real, signups integer);

delete from raw_spend where day = '{{ ds }}';

-- Sample rows, where a real DAG would read the ad platforms' reports.
insert into raw_spend values
    ('{{ ds }}', 'search', 'brand', 90.00, 45),
    ('{{ ds }}', 'search', 'generic', 210.00, 30),
    ('{{ ds }}', 'social', 'spring_sale', 150.00, 24);
