// The stored team that worked on a run, if the evolution runtime recorded the run.
MATCH (:Run {dig_key: $run})-[ran:RAN_WITH]->(:Library {dig_key: $library})
RETURN ran.team AS team
