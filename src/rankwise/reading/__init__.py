"""Turn a file or a frame into typed columns, with a note for everything that was assumed.

Imports go one way. Each of these uses only the ones before it: `readings`; `limits`,
`file_options`, `messages` and `table`; `cells`; `layout`; `formats`; `stream`; `opening`;
`new_rows`; `rankings`; `votes`.
"""
