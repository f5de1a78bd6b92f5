/** Marks `promise` as handled and returns it, so that awaiting it late or never causes no unhandled rejection. */
export function ignoreRejection<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {})
  return promise
}
