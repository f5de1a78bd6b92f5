# readr's chunked reader, with a callback that writes each chunk. Usage: Rscript readr.R IN OUT DELIMITER
args <- commandArgs(TRUE)
chunk_rows <- 50000

write_chunk <- function(rows, first) {
  directory <- file.path(args[2], sprintf("chunk=%02d", first %/% chunk_rows + 1))
  dir.create(directory, recursive = TRUE)
  arrow::write_parquet(rows, file.path(directory, "data.parquet"))
}

invisible(readr::read_delim_chunked(
  args[1], write_chunk,
  delim = args[3], chunk_size = chunk_rows, progress = FALSE, col_types = readr::cols()
))
