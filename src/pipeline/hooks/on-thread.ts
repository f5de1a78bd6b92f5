import { createOutputSchema, Hook, type HookOutput, type HookPlan } from './hook.ts'
import { createModuleArrowLoader, importHook, type ModuleLocation } from './module.ts'
import type { HookRun } from './run.ts'

// The entry point of the bundle that a worker loads to run a hook. Most builds never load it.

/**
 * Calls the user's hook on the input rows in `run`. `schema` is the serialized schema of the hook's output so far. Returns the output rows
 * and the updated schema.
 */
export type RunHook = (run: HookRun, schema: unknown) => Promise<HookOutput & { schema: unknown }>

/** Imports the user's hook from `module` on this thread, and returns a function that runs it with the column settings in `plan`. */
export async function startHook(module: ModuleLocation, plan: HookPlan): Promise<RunHook> {
  const hook = new Hook(await importHook(module), plan, createModuleArrowLoader(module.path))
  const output = createOutputSchema(plan)
  return async (run, schema) => {
    output.restore(schema)
    try {
      return { ...(await hook.run(run, output)), schema: output.save() }
    } finally {
      // Flush stdout and stderr, since buffered output is lost when the thread is terminated.
      for (const stream of [process.stdout, process.stderr])
        if (stream.writableLength) await new Promise((resolve) => stream.write('', resolve))
    }
  }
}
