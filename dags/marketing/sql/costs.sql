create table if not exists mart_costs (day text, channel text, signups integer, cost_per_signup real);

delete from mart_costs where day = '{{ ds }}';

insert into mart_costs
select day, channel, sum(signups), round(sum(spend) / sum(signups), 2)
from raw_spend
where day = '{{ ds }}'
group by day, channel;
