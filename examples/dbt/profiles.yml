hotel_marts:
  target: local
  outputs:
    local:
      type: duckdb
      # Your models go in a file of their own, since nextstay replaces its file with every run.
      path: marts.duckdb
      attach:
        - path: "{{ env_var('NEXTSTAY_WAREHOUSE') }}/nextstay.duckdb"
          alias: nextstay
          read_only: true
