import { claimHeap } from '../../columns/garbage.ts'
import { createCallHandler, serveCalls } from '../../executor/messages.ts'
import { listLayoutBuffers } from '../../interop/arrow-layout.ts'
import { type ArrowLayoutBatch, ReadTasks } from './tasks.ts'

// The entry point of a worker thread that reads Parquet.

claimHeap()
// The caller keeps the buffers of a record batch, so they are transferred and cannot come from a pool.
serveCalls(createCallHandler(new ReadTasks()), (result) =>
  listLayoutBuffers((result as Partial<ArrowLayoutBatch> | undefined)?.columns ?? []),
)
