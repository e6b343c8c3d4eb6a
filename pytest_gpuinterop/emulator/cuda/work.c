/* Kernels run on a thread of their own, one after another, while the caller goes on. */
#include <pthread.h>
#include <stdlib.h>

#include "stand_in.h"

struct job {
    void (*run)(void *argument);
    void *argument;
    handle context;
    struct job *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct job *first, **last = &first;
static _Atomic unsigned long queued, done;
static bool held;

static void *work(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!first || held)
            pthread_cond_wait(&changed, &lock);
        struct job *job = first;
        if (!(first = job->next))
            last = &first;
        pthread_mutex_unlock(&lock);
        cuCtxSetCurrent(job->context);
        job->run(job->argument);
        free(job->argument);
        free(job);
        pthread_mutex_lock(&lock);
        done++;
        pthread_cond_broadcast(&changed);
    }
}

void work_queue(void (*run)(void *), void *argument)
{
    static pthread_t worker;
    struct job *job = malloc(sizeof *job);
    *job = (struct job){run, argument, current_context()};
    pthread_mutex_lock(&lock);
    if (!queued++ && pthread_create(&worker, NULL, work, NULL))
        abort();
    *last = job;
    last = &job->next;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* For tests: while it is on, no kernel starts. */
API gpuinterop_hold_kernels(bool on)
{
    pthread_mutex_lock(&lock);
    held = on;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return SUCCESS;
}

unsigned long work_queued(void) { return queued; }
unsigned long work_done(void) { return done; }
unsigned long work_pending(void) { return queued - done; }

void work_wait(void)
{
    pthread_mutex_lock(&lock);
    while (work_pending())
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

result idle(void)
{
    work_wait();
    return ready();
}
