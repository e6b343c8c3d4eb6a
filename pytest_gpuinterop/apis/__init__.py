"""One folder for each API, and the contracts that they meet.

A folder's `__init__` declares its `Api` and loads no binding. `side` writes and reads objects,
`external` imports and exports memory, and `probe` asks which formats a driver claims.
`catalogue` has the format lists that need no driver, and loads no binding either.
"""
