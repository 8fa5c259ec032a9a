"""ETS models fitted by maximum likelihood: `ets`, `ses`, `holt` and `holt_winters`.

From the top down: `fit_tables` is the result that users see, and `fitted_ets` the method behind it. `selection` chooses
among the `candidate_models`, keeping each one's best estimate so far in `best_fits`. `multistart` estimates one model,
with `gauss_newton` steps on its `likelihood`. `ses_kernel` is a quicker way for the simplest model.
"""
