"""Many inputs at once: records that let a run resume, workers, shards and Dask."""
