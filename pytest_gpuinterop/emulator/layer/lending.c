/* GL objects that are another API's for the moment, as the stand-in for CUDA or a fixture says.
 * Only the context that was current then is held to that. */
#include <pthread.h>
#include <stdlib.h>

#include "watch.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct loan {
    void *context;
    GLenum kind;
    GLuint name;
    char misuse[32], remedy[128];
    struct loan *next;
} *loans;

static bool is_of(const struct loan *loan, GLenum kind, GLuint name)
{
    struct gl_context current;
    return loan->kind == kind && loan->name == name && gl_window_current(&current) &&
           loan->context == current.handle;
}

EXPORT void gpuinterop_take_back(GLenum kind, GLuint name)
{
    pthread_mutex_lock(&lock);
    for (struct loan **link = &loans, *loan; (loan = *link);)
        if (is_of(loan, kind, name))
            *link = loan->next, free(loan);
        else
            link = &loan->next;
    pthread_mutex_unlock(&lock);
}

/* `remedy` ends the sentence "glClear uses GL texture 3 ...". */
EXPORT void gpuinterop_lend(GLenum kind, GLuint name, const char *misuse, const char *remedy)
{
    struct gl_context current;
    if (!is_watching() || !gl_window_current(&current))
        return;
    gl_window_find_calls(&current);
    if (!watch_current_context())
        return;
    struct loan *loan = calloc(1, sizeof *loan);
    pthread_mutex_lock(&lock);
    *loan = (struct loan){current.handle, kind, name, .next = loans};
    strncpy(loan->misuse, misuse, sizeof loan->misuse - 1);
    strncpy(loan->remedy, remedy, sizeof loan->remedy - 1);
    loans = loan;
    pthread_mutex_unlock(&lock);
}

void lending_check(const char *call, struct gl_use use)
{
    pthread_mutex_lock(&lock);
    for (struct loan *loan = loans; loan; loan = loan->next)
        if (is_of(loan, use.kind, use.name))
            misuse_report(loan->misuse, "%s uses GL %s %u %s", call,
                          use.kind == GL_BUFFER         ? "buffer"
                          : use.kind == GL_RENDERBUFFER ? "renderbuffer"
                                                        : "texture",
                          use.name, loan->remedy);
    pthread_mutex_unlock(&lock);
}

/* A later context may get an earlier one's handle. */
void lending_end(void)
{
    pthread_mutex_lock(&lock);
    for (struct loan *loan; (loan = loans); free(loan))
        loans = loan->next;
    pthread_mutex_unlock(&lock);
}

/* For the stand-in. */
EXPORT void gpuinterop_report(const char *misuse, const char *problem)
{
    misuse_report(misuse, "%s", problem);
}
