groups:
  # Named captures become labels.
  - match: '^(?<team>[a-z]+)-'
  # A lookup table sets labels from the value of another label.
  - by: team
    table:
      checkout: {pager: payments}
      billing: {pager: payments}
    otherwise: {pager: platform}

topics:
  # Without `by`, the topic's name is the key into the table.
  - table:
      orders: {tier: gold}
