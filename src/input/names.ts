const HIDDEN_OR_METADATA_FILE = /(^|\/)(__MACOSX\/|\.[^/]*$|(Thumbs\.db|desktop\.ini|_SUCCESS)$)/i
const README = /(^|\/)(read_?me|licen[cs]e|copying|notice|changelog)(\.txt)?$/i
const DOCUMENT = /\.(md|rst|pdf|html?|docx?|rtf|jsonl?|xml|ya?ml|png|jpe?g|gif|svg|crc|md5|sha\d*)$/i

/** Returns true if `path` names a hidden file, or a metadata file of an operating system or a job, such as `_SUCCESS`. */
export function isHiddenOrMetadataFile(path: string): boolean {
  return HIDDEN_OR_METADATA_FILE.test(path)
}

/**
 * Returns true if the user should be told that the file `path` was skipped. That is so for ordinary files, and for hidden files with a data
 * extension such as `.csv`; other hidden and metadata files are skipped silently.
 */
export function shouldReportSkipped(path: string): boolean {
  return !isHiddenOrMetadataFile(path) || /(^|\/)\.(?!_)[^/]*\.(csv|tsv|psv|tab|txt|dat)(\.(gz|zst|xz|bz2|zip))?$/i.test(path)
}

/**
 * Returns true if the file `path`, found in a directory or a zip, should be read as data. Every file is, except hidden files, metadata
 * files and known document types such as README or PDF.
 */
export function mayBeTable(path: string): boolean {
  return !isHiddenOrMetadataFile(path) && !README.test(path) && !DOCUMENT.test(path)
}

/**
 * Returns the predicate for files to exclude from the directory or glob `input`. It is `isSideFile`, which matches files that the job
 * itself writes (such as rejected rows). If the glob explicitly asks for `rejects` files, nothing is excluded.
 */
export function createExclusionFilter(input: string, isSideFile: ((path: string) => boolean) | undefined): (path: string) => boolean {
  return isSideFile && !/rejects[^/\\]*[*?[{]|[*?\]}][^/\\]*rejects/.test(input) ? isSideFile : () => false
}
