factor: 3
min-offsets: 500
