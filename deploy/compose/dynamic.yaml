# PostgreSQL's id columns hold 255 characters.
limit.maxIDLength:
  - value: 255
