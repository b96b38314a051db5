groups:
  # Named captures become labels.
  - match: '^(?<team>[a-z]+)-'
  # A table turns one label into others.
  - by: team
    table:
      checkout: {pager: payments}
      billing: {pager: payments}
    otherwise: {pager: platform}

topics:
  # Without `by`, the name is the key.
  - table:
      orders: {tier: gold}
