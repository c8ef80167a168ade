#include "jobs/run/holds.h"

#include "jobs/run/run.h"

/* So much of a borrower's hold is the lender's. It lasts until either gives its receipt back. */
struct debt {
	LIST_ENTRY(debt) of_lender;
	LIST_ENTRY(debt) of_borrower;
	const struct receipt *lender;
	struct hold *from, *to;
	uint64_t amount;
};

struct hold *receipt_hold(struct receipt *receipt, size_t index)
{
	if (index == 0)
		return &receipt->slots;
	return receipt->grant && index <= receipt->grant->count
		       ? &receipt->grant->parts[index - 1].hold
		       : NULL;
}

struct hold *receipt_find_hold(struct receipt *receipt, const struct stock *stock)
{
	struct hold *hold;

	for (size_t i = 0; (hold = receipt_hold(receipt, i)) && hold->stock != stock; i++)
		continue;
	return hold;
}

void hold_count(const struct receipt *receipt, const struct hold *hold, int sign)
{
	const bool lends = !TAILQ_EMPTY(&receipt->loans);

	hold->stock->busy += (uint64_t)sign * (lends ? 0 : hold->amount);
	hold->stock->taken += (uint64_t)sign * (hold->amount - (lends ? hold->lent : 0));
}

static uint64_t unlent(struct run *lender, const struct stock *stock)
{
	const struct hold *hold = receipt_find_hold(&lender->receipt, stock);

	return hold ? hold->amount - hold->lent : 0;
}

uint64_t credit_in(const struct credit *credit, const struct stock *stock)
{
	uint64_t sum = credit && credit->of_all ? stock->taken - stock->busy : 0;

	for (size_t i = 0; credit && i < credit->count; i++)
		sum += unlent(credit->lenders[i], stock);
	return sum;
}

static void count_debt(const struct debt *debt, int sign)
{
	hold_count(debt->lender, debt->from, -1);
	debt->from->lent += (uint64_t)sign * debt->amount;
	debt->to->borrowed += (uint64_t)sign * debt->amount;
	hold_count(debt->lender, debt->from, 1);
}

static uint64_t borrowable(const struct hold *hold, struct run *lender)
{
	return MIN(hold->amount - hold->borrowed, unlent(lender, hold->stock));
}

bool receipt_can_borrow(struct run *run, struct run *lender)
{
	const struct hold *hold;

	for (size_t i = 0; (hold = receipt_hold(&run->receipt, i)); i++)
		if (borrowable(hold, lender) > 0)
			return true;
	return false;
}

static bool borrow(struct run *run, struct hold *hold, struct run *lender)
{
	struct hold *from = receipt_find_hold(&lender->receipt, hold->stock);
	const uint64_t amount = borrowable(hold, lender);

	if (!from || amount == 0)
		return true;

	struct debt *debt = malloc(sizeof(*debt));

	if (!debt)
		return false;
	*debt = (struct debt){
		.lender = &lender->receipt,
		.from = from,
		.to = hold,
		.amount = amount,
	};
	LIST_INSERT_HEAD(&lender->receipt.owed, debt, of_lender);
	LIST_INSERT_HEAD(&run->receipt.owing, debt, of_borrower);
	count_debt(debt, 1);
	return true;
}

bool receipt_borrow(struct run *run, struct run *lender)
{
	struct hold *hold;

	for (size_t i = 0; (hold = receipt_hold(&run->receipt, i)); i++)
		if (!borrow(run, hold, lender))
			return false;
	return true;
}

static void settle(struct debt *debt)
{
	count_debt(debt, -1);
	LIST_REMOVE(debt, of_lender);
	LIST_REMOVE(debt, of_borrower);
	free(debt);
}

void receipt_settle_debts(struct receipt *receipt)
{
	struct debt *next;

	for (struct debt *debt = LIST_FIRST(&receipt->owed); debt; debt = next) {
		next = LIST_NEXT(debt, of_lender);
		settle(debt);
	}
	for (struct debt *debt = LIST_FIRST(&receipt->owing); debt; debt = next) {
		next = LIST_NEXT(debt, of_borrower);
		settle(debt);
	}
}
