/** Returns the result of `operation`, or undefined if it throws. Use it only for operations that the job does not depend on. */
export function ignoreFailure<Result>(operation: () => Result): Result | undefined {
  try {
    return operation()
  } catch {
    return undefined
  }
}
