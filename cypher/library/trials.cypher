// The scored attempts at holdout tasks, oldest first.
MATCH (r:Run)-[ran:RAN_WITH]->(:Library {dig_key: $library})
WHERE r.score IS NOT NULL AND ran.trial IS NOT NULL
WITH r, ran ORDER BY r.at
RETURN ran.trial AS trial, r.id AS run, ran.team AS team, r.outcome AS outcome, r.score AS score,
  r.cost AS cost
