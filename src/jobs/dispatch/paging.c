#include "jobs/dispatch/paging.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "log/log.h"
#include "store/store.h"

enum {
	PAGE_BYTES = 4 << 20
};

struct page {
	struct store_task task;
	struct paging *paging;
	size_t length;
	size_t read;
	size_t bytes;
	struct page_entry {
		uint64_t id;
		ProtobufCBinaryData plain;
		bool found;
		struct work *work;
	} entries[PAGE_LENGTH];
};

static bool copy_work(void *data, const struct stored_job *job,
		      const struct stored_ending *ending UNUSED)
{
	struct page_entry *entry = data;

	entry->found = true;
	entry->work = work_of_stored(&job->work, entry->plain);
	return true;
}

static bool read_page(struct store_task *task, struct database *database, struct problem *problem)
{
	struct page *page = CONTAINER_OF(task, struct page, task);

	for (; page->read < page->length && page->bytes < PAGE_BYTES; page->read++) {
		struct page_entry *entry = &page->entries[page->read];

		if (!database_visit_job(database, entry->id, WITH_INPUT, copy_work, entry, problem))
			return false;
		if (entry->found && !entry->work)
			return problem_no_memory(problem);
		page->bytes += work_size(entry->work);
	}
	return true;
}

static void give_back(struct model *model, struct page_entry *entry)
{
	struct job *job = job_find(model, entry->id);

	if (!job || !job->paged_out || job->verdict)
		return;
	if (!entry->found) {
		job_conclude(model, job, STATE(FAILED), CAUSE_DAMAGE);
		return;
	}
	work_replace(model, job, TAKE(entry->work));
	job->paged_out = false;
}

static void become_ready(struct vix_timer *timer)
{
	struct paging *paging = CONTAINER_OF(timer, struct paging, backoff);

	paging->busy = false;
	model_wake(paging->model);
}

static void page_read(struct store_task *task, const struct store_failure *failure)
{
	struct page *page = CONTAINER_OF(task, struct page, task);
	struct paging *paging = page->paging;

	for (size_t i = 0; i < page->length; i++) {
		if (i < page->read)
			give_back(paging->model, &page->entries[i]);
		free(page->entries[i].work);
	}
	if (failure && page->read == 0) {
		log_error("cannot read job %" PRIu64 ", which stays queued: %s",
			  page->entries[0].id, failure->problem.text);
		vix_timer_start(paging->model->context, &paging->backoff,
				failure->problem.number == ENOMEM ? SECOND : 5 * SECOND,
				become_ready, NULL);
	} else {
		become_ready(&paging->backoff);
	}
	free(page);
}

void paging_read(struct paging *paging, const struct job *first)
{
	if (paging->busy)
		return;
	paging->busy = true;

	struct page *page = malloc(sizeof(*page));

	if (!page) {
		vix_timer_start(paging->model->context, &paging->backoff, SECOND, become_ready,
				NULL);
		return;
	}
	page->task = (struct store_task){.mode = STORE_READ, .run = read_page, .done = page_read};
	page->paging = paging;
	page->length = page->read = page->bytes = 0;
	for (const struct job *job = first; job && job->paged_out && page->length < PAGE_LENGTH;
	     job = TAILQ_NEXT(job, link))
		page->entries[page->length++] = (struct page_entry){
			.id = job->id,
			.plain = work_plain_description(paging->model, job),
		};
	store_submit(paging->model->store, &page->task);
}
