// SPDX-License-Identifier: GPL-2.0
/* Letting go of what only some runs hold. */
#include "annex.h"
#include "extend.h"
#include "finish.h"
#include "mutex.h"
#include "strand.h"

/* For a run that has ended, and still has its window */
static void cosy_annex_release(struct cosy_run *run)
{
	struct cosy_annex *annex = run->annex;

	if (run->m.strands)
		cosy_strands_end(&run->m);
	if (annex->nr_locks || annex->locks != annex->inline_locks)
		cosy_release_locks(run);
	if (annex->nr_shared)
		cosy_clear_views(&run->m);
	while (annex->nr_shared)
		fput(annex->shared[--annex->nr_shared]);
	run->annexed = false;
}

void cosy_release_extras(struct cosy_run *run)
{
	if (run->annexed)
		cosy_annex_release(run);
	if (run->extended)
		cosy_drop_extension(run);
}
