/* Telling of misuse: on stderr, and in the log that `gpuinterop emulate` and pytest read. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "watch.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *reported; /* A tree of lines, since a render loop repeats its mistakes. */

static const char *log_path(void)
{
    return getenv("GPUINTEROP_MISUSE_LOG") ?: "";
}

bool is_watching(void)
{
    return *log_path();
}

static bool is_new(const char *line)
{
    int (*compare)(const void *, const void *) = (void *)strcmp;
    pthread_mutex_lock(&lock);
    char *copy = tfind(line, &reported, compare) ? NULL : strdup(line);
    if (copy)
        tsearch(copy, &reported, compare);
    pthread_mutex_unlock(&lock);
    return copy;
}

void misuse_log(const char *line)
{
    int log = open(log_path(), O_WRONLY | O_APPEND | O_CLOEXEC);
    /* A process may outlive the run that watched it. Otherwise, going on would be a false pass. */
    if ((log < 0 || write(log, line, strlen(line)) < 0) && errno != ENOENT) {
        fprintf(stderr, "gpuinterop emulator: cannot write to %s: %m\n", log_path());
        _exit(EXIT_FAILURE);
    }
    if (log >= 0)
        close(log);
}

void misuse_report(const char *kind, const char *format, ...)
{
    if (strstr(getenv("GPUINTEROP_ALLOW") ?: "", kind))
        return;
    char problem[400], line[440];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    snprintf(line, sizeof line, "%s: %s\n", kind, problem);
    if (!is_new(line))
        return;
    fprintf(stderr, "gpuinterop emulator: %s", line);
    if (is_watching())
        misuse_log(line);
}

void misuse_forget_reports(void)
{
    pthread_mutex_lock(&lock);
    tdestroy(reported, free);
    reported = NULL;
    pthread_mutex_unlock(&lock);
}

cl_int misuse_refuse(const char *kind, const char *call, const struct shared *shared,
                     const char *problem)
{
    misuse_report(kind, "%s is given %s, which %s", call, misuse_title(shared).text, problem);
    return CL_INVALID_OPERATION;
}

struct facts misuse_title(const struct shared *shared)
{
    struct facts title;
    const char *kind = shared->type == CL_GL_OBJECT_BUFFER         ? "buffer"
                       : shared->type == CL_GL_OBJECT_RENDERBUFFER ? "renderbuffer"
                                                                   : "texture";
    snprintf(title.text, sizeof title.text, "GL %s %u", kind, shared->object->name);
    return title;
}
