// Re-exporting only these functions lets the bundler drop the library's other codecs.
export { decompressLz4, decompressLz4Raw } from 'hyparquet-compressors'
