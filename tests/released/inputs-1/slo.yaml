objectives: [{name: mirror, within: 3s, target: 99.9}]
