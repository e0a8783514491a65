// Never committed: the key stays locked until its holder rolls back or dies.
MERGE (:DigTagLease {dig_key: $run})
