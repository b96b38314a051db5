gauges:
  - {name: team_lag_offsets, sum: offsets, by: team}
  - {name: team_lag_seconds, max: seconds, by: [pager, tier]}
