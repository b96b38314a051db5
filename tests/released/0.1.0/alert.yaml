default-rules: true
rules:
  - {name: Behind, match: {labels: {pager: payments}}, seconds: {above: 20s, clear: 10s}}
  - {name: Hot, per: partition, offsets: {above: 500}, for: 10s}
