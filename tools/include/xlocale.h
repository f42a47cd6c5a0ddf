/*
 * glibc dropped this header in 2.26, but a PostgreSQL 18 built on an older one (as conda-forge's
 * is) still includes it. This directory is searched last.
 */
#include <locale.h>
