// The entry point of the worker bundle. A worker thread runs only this module, and the caller's thread imports it for a small input.

import { workerData } from 'node:worker_threads'
import { claimHeap, OUR_THREAD } from '../../columns/garbage.ts'
import { type CallHandler, createSessionHandler, serveCalls } from '../../executor/messages.ts'
import { Tasks } from './tasks.ts'

const handleCall = createSessionHandler(() => new Tasks())

/** Returns the handler of worker calls. `ownsHeap` is true on a thread that csvhive started, where it may force garbage collections. */
export function startTasks(ownsHeap: boolean): CallHandler {
  if (ownsHeap) claimHeap()
  return handleCall
}

if (workerData === OUR_THREAD) serveCalls(startTasks(true))
