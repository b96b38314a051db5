drop: {topics: {topic: '^_'}}
collapse: {subscriptions: {status: ok}}
worst-positions: 2
