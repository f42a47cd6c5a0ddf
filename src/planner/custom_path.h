/*
 * The path of a custom node that has one child.
 */
#ifndef BLOOMFILTER_PLANNER_CUSTOM_PATH_H
#define BLOOMFILTER_PLANNER_CUSTOM_PATH_H

#include "compat.h"

#include "nodes/extensible.h"

/* The result has the relation, target, order and estimates of `replaced`. */
static inline CustomPath *
create_wrapper_path(const Path *replaced, Path *child, const CustomPathMethods *methods,
					uint32 flags)
{
	CustomPath *path = makeNode(CustomPath);

	path->path = *replaced;
	path->path.type = T_CustomPath;
	path->path.pathtype = T_CustomScan;
	path->path.parallel_aware = false;
	path->flags = flags;
	path->custom_paths = list_make1(child);
	path->methods = methods;
	return path;
}

#endif
