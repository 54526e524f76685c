/* The whole of it, as one object. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "calls.c"
#include "images.c"
#include "modules.c"
#include "owners.c"
#include "registration.c"
/* NOLINTEND(bugprone-suspicious-include) */
