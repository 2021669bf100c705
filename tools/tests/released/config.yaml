format_version: 1
types: [int4]
aliases:
  pk_i4: int4
  handle: []
libraries:
  tilelib:
    component: tileLib
    sources:
      - {repository: acme/docs, path: later.rst, since: "9.0"}
      - {repository: acme/docs, path: tilelib.rst}
    aliases: {real_t: float64}
table:
  - {repository: acme/docs, path: table.yaml}
