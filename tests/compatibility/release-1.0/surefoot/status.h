/* What every call of Surefoot's C ABI that can fail returns. surefoot.h includes this. */
#ifndef SUREFOOT_STATUS_H
#define SUREFOOT_STATUS_H

#include <stdint.h>

/* Later releases may add statuses. Treat one that you do not know as a failure. */
typedef int32_t sf_status;
enum {
  SF_OK = 0,
  SF_CANCELLED = 1,            /* The call's cancel flag was raised. */
  SF_ERROR_ARGUMENT = 2,       /* A null pointer, a value out of range, text that is not UTF-8, a call out of order. */
  SF_ERROR_NOT_FOUND = 3,      /* No such file or folder. */
  SF_ERROR_IO = 4,             /* A file could not be read. */
  SF_ERROR_CORRUPT = 5,        /* A model or an audio file is cut, damaged or at odds with itself. */
  SF_ERROR_UNSUPPORTED = 6,    /* An intact file with an architecture, format or feature that Surefoot lacks. */
  SF_ERROR_LIMIT = 7,          /* Input past one of the limits in docs/limits.md. */
  SF_ERROR_TEMPLATE = 8,       /* The chat template is malformed, or refused the conversation. */
  SF_ERROR_CONTEXT_FULL = 9,   /* The prompt is longer than the context. */
  SF_ERROR_OUT_OF_MEMORY = 10, /* The model or its context does not fit. */
  SF_ERROR_DEVICE = 11,        /* No allowed device can do the work, or the one in use failed. */
  SF_ERROR_NUMERIC = 12,       /* The model computed NaN or infinity. */
  SF_ERROR_INTERNAL = 13       /* A bug in Surefoot. */
};

#endif /* SUREFOOT_STATUS_H */
