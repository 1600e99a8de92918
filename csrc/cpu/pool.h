/* Helper threads, started when first needed and kept. */
#pragma once

enum { GA_MAX_THREADS = 128 };

typedef void (*ga_task)(void *context, int thread);

/* Runs the task as thread 0 on the caller, and offers it to helpers 1 to threads - 1. A helper
 * that is slow to wake, or busy with another caller, is left out; so any one thread must be able
 * to do all the work. Returns when every thread that began has finished. */
void ga_pool_run(int threads, ga_task task, void *context);
