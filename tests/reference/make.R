# Writes the JSON files beside it. Run from this folder: Rscript make.R. README.md describes what they hold.
suppressMessages(library(forecast))
set.seed(1)

save_cases <- function(name, cases) {
  lines <- sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = I(13), na = "null", null = "null")
  writeLines(c("[", paste0(lines, c(rep(",", length(lines) - 1), "")), "]"), paste0(name, ".json"))
}
for_each_row <- function(table, case) lapply(seq_len(nrow(table)), function(row) do.call(case, as.list(table[row, ])))
crossed <- function(...) expand.grid(..., stringsAsFactors = FALSE)
first_rows <- function(y, rows) ts(y[seq_len(rows)], frequency = frequency(y))
horizon_for <- function(y) max(8, frequency(y) + 2)  # Past one season, where the seasonal states come round again.

# Rough initial states from the first two seasons, oldest season first. Any would do: both sides are given them.
initial_states <- function(y, trend, season) {
  m <- frequency(y)
  level <- mean(y[1:m])
  list(
    level = signif(level, 4),
    trend = switch(substr(trend, 1, 1), N = NULL, A = signif(level / 200, 2), M = 1.005),
    season = switch(season, N = NULL, A = signif(y[1:m] - level, 3), M = signif(y[1:m] / level, 3))
  )
}

run_of <- function(fitted, sse, level, forecast) {
  list(fitted_first = head(c(fitted), 3), fitted_last = tail(c(fitted), 3), sse = sse, level = level, forecast = c(forecast))
}

# HoltWinters ---------------------------------------------------------------------------------------------------------

winters <- function(y, trend, season, alpha, beta, gamma, initial) {
  HoltWinters(
    y, alpha, if (trend == "N") FALSE else beta, if (season == "N") FALSE else gamma,
    if (season == "M") "multiplicative" else "additive",
    l.start = initial$level, b.start = initial$trend, s.start = initial$season
  )
}

holt_winters_case <- function(data, trend, season, alpha) {
  y <- get(data)
  beta <- if (trend != "N") alpha / 4
  gamma <- if (season != "N") 1 - alpha
  initial <- initial_states(y, trend, season)
  fit <- winters(y, trend, season, alpha, beta, gamma, initial)
  c(
    list(data = data, skipped = length(y) - nrow(fit$fitted), period = frequency(y), trend = trend, season = season),
    list(alpha = alpha, beta = beta, gamma = gamma, initial = initial),
    run_of(fit$fitted[, "xhat"], fit$SSE, fit$coefficients[["a"]], predict(fit, horizon_for(y)))
  )
}

save_cases("holt_winters", for_each_row(rbind(
  crossed(data = c("Nile", "BJsales"), trend = c("N", "A"), season = "N", alpha = c(0.2, 0.9)),
  crossed(data = c("UKgas", "AirPassengers"), trend = c("N", "A"), season = c("A", "M"), alpha = c(0.2, 0.9))
), holt_winters_case))

# A grid search: every set is scored by its MAPE on each of the last four years before the holdout ---------------------

grid_case <- function(data, rows) {
  y <- get(data)
  initial <- initial_states(y, "A", "A")
  axis <- c(0.01, 0.2, 0.4, 0.6, 0.8, 0.99)
  sets <- crossed(alpha = axis, beta = axis, gamma = axis)
  ahead <- function(set, origin) {
    c(predict(winters(first_rows(y, origin), "A", "A", set$alpha, set$beta, set$gamma, initial), 4))
  }
  mape <- function(origin, set) accuracy(ahead(set, origin), y[origin + 1:4])[, "MAPE"]
  scores <- t(sapply(seq_len(nrow(sets)), function(row) sapply(rows - 4 * (4:1), mape, sets[row, ])))
  ranking <- order(rowMeans(scores))
  list(
    data = data, skipped = 4, rows = rows, axis = axis, initial = initial, ranked = unname(as.matrix(sets[ranking, ])),
    mape = signif(scores[ranking, ], 9), forecast = ahead(sets[ranking[1], ], rows)
  )
}

save_cases("grid", list(grid_case("UKgas", 104)))

# ets, with nothing estimated -----------------------------------------------------------------------------------------

fixed_ets <- function(y, error, trend, season, parameters, initial) {
  states <- c(l = initial$level, b = initial$trend, s = rev(initial$season))
  estimated <- if (season == "N") states else head(states, -1)  # What a free fit would count.
  model <- structure(class = "ets", list(
    m = frequency(y), par = c(unlist(parameters), estimated), initstate = states,
    components = c(error, substr(trend, 1, 1), season, nchar(trend) == 2)
  ))
  fit <- ets(y, model, use.initial.values = TRUE)
  fit$sigma2 <- sum(fit$residuals^2) / (length(y) - length(fit$par))  # As in a free fit. A refit divides by one less.
  fit
}

# The path that these innovations give. simulate() calls the same routine, but takes far longer around it.
path <- function(innovations, fit) {
  codes <- match(fit$components[1:3], c("A", "M"), nomatch = 0)
  given <- function(name, otherwise) if (name %in% names(fit$par)) fit$par[[name]] else otherwise
  .C(
    "etssimulate", as.double(tail(fit$states, 1)), as.integer(fit$m), codes[1], codes[2], codes[3],
    given("alpha"), given("beta", 0), given("gamma", 0), given("phi", 1),
    length(innovations), path = double(length(innovations)), innovations, PACKAGE = "forecast"
  )$path
}

exact_variance <- function(fit, horizon) {
  if (fit$components[2] == "N" && fit$components[3] == "A") {  # R is right once it is given a trend that stays zero.
    fit$components[2] <- "A"
    fit$par["beta"] <- 0
    fit$states <- cbind(fit$states[, 1], 0, fit$states[, -1])
  }
  result <- forecast(fit, horizon, level = 95)
  c((result$upper - result$mean) / qnorm(0.975))^2
}

simulated_bounds <- function(fit, horizon, paths = 50000) {
  innovations <- matrix(rnorm(horizon * paths, sd = sqrt(fit$sigma2)), horizon)
  signif(unname(apply(apply(innovations, 2, path, fit), 1, quantile, c(0.025, 0.1, 0.9, 0.975))), 5)
}

ets_case <- function(data, error, trend, season) {
  y <- get(data)
  horizon <- horizon_for(y)
  parameters <- list(
    alpha = 0.3, beta = if (trend != "N") 0.02, gamma = if (season != "N") 0.4, phi = if (nchar(trend) == 2) 0.93
  )
  initial <- initial_states(y, trend, season)
  fit <- fixed_ets(y, error, trend, season, parameters, initial)
  is_exact <- trend %in% c("N", "A", "Ad") && (season != "M" || (error == "M" && trend != "Ad"))
  c(
    list(data = data, error = error, trend = trend, season = season), parameters, list(initial = initial),
    run_of(fit$fitted, sum((y - fit$fitted)^2), tail(fit$states[, 1], 1)[[1]], path(double(horizon), fit)),
    fit[c("sigma2", "loglik", "aic", "aicc", "bic")],
    if (is_exact) list(variance = exact_variance(fit, horizon)) else list(bounds = simulated_bounds(fit, horizon))
  )
}

save_cases("ets", for_each_row(crossed(
  data = c("AirPassengers", "woolyrnq"), error = c("A", "M"), trend = c("N", "A", "Ad", "M", "Md"), season = c("N", "A", "M")
), ets_case))

# ses, holt and hw with initial = "simple" ----------------------------------------------------------------------------

simple_case <- function(data, trend, season) {
  y <- get(data)
  horizon <- max(4, frequency(y))  # Further on, a multiplicative hw gives the distribution's mean.
  beta <- if (trend != "N") 0.15
  gamma <- if (season != "N") 0.25
  result <- if (season != "N") {
    hw(y, horizon, if (season == "M") "multiplicative" else "additive", initial = "simple", alpha = 0.4, beta = beta, gamma = gamma)
  } else if (trend != "N") {
    holt(y, horizon, initial = "simple", exponential = trend == "M", alpha = 0.4, beta = beta)
  } else {
    ses(y, horizon, initial = "simple", alpha = 0.4)
  }
  c(
    list(data = data, period = frequency(y), trend = trend, season = season, alpha = 0.4, beta = beta, gamma = gamma),
    run_of(result$fitted, sum((y - result$fitted)^2), tail(result$model$states[, 1], 1)[[1]], result$mean),
    if (trend == "N") list(bounds = unname(t(cbind(unclass(result$lower)[, 2:1], unclass(result$upper)))))
  )
}

save_cases("simple", for_each_row(rbind(
  crossed(data = c("Nile", "BJsales"), trend = c("N", "A", "M"), season = "N"),
  crossed(data = c("UKgas", "AirPassengers"), trend = "A", season = c("A", "M"))
), simple_case))

# Free fits -----------------------------------------------------------------------------------------------------------

free_case <- function(data, model, damped) {
  y <- get(data)
  fit <- ets(y, model, if (model != "ZZZ") damped, restrict = model == "ZZZ")
  list(
    data = data, period = frequency(y), automatic = model == "ZZZ", model = fit$method,
    sse = sum((y - fit$fitted)^2), aic = fit$aic, aicc = fit$aicc
  )
}

seasonal <- c("UKgas", "AirPassengers", "USAccDeaths", "woolyrnq")
plain <- c("Nile", "BJsales", "WWWusage", "airmiles")
save_cases("free_ets", for_each_row(rbind(
  crossed(data = plain, model = c("ANN", "AAN", "ZZZ"), damped = FALSE),
  crossed(data = plain, model = "AAN", damped = TRUE),
  crossed(data = seasonal, model = c("AAA", "MAM", "ZZZ"), damped = FALSE),
  crossed(data = seasonal, model = "AAM", damped = TRUE)
), free_case))

free_winters_case <- function(data, season) {
  y <- get(data)
  initial <- initial_states(y, "A", season)
  fit <- winters(y, "A", season, NULL, NULL, NULL, initial)
  list(
    data = data, skipped = frequency(y), season = season, initial = initial,
    alpha = fit$alpha[[1]], beta = fit$beta[[1]], gamma = fit$gamma[[1]], sse = fit$SSE
  )
}

save_cases("free_holt_winters", for_each_row(crossed(data = seasonal, season = c("A", "M")), free_winters_case))

save_cases("free_simple", lapply(plain, function(data) {
  list(data = data, sse = sum(residuals(ses(get(data), initial = "simple"))^2))
}))

# Accuracy and the toolbox --------------------------------------------------------------------------------------------

accuracy_case <- function(data, method) {
  y <- get(data)
  rows <- length(y) - 12
  train <- first_rows(y, rows)
  result <- switch(method, naive = naive(train, 12), seasonal_naive = snaive(train, 12), drift = rwf(train, 12, TRUE))
  measures <- accuracy(result, ts(y[rows + 1:12], start = start(result$mean), frequency = frequency(y)))["Test set", ]
  names(measures) <- c("me", "rmse", "mae", "mpe", "mape", "mase", "acf1", "theil_u")
  list(data = data, rows = rows, period = frequency(y), method = method, forecast = c(result$mean), measures = as.list(measures))
}

save_cases("accuracy", for_each_row(rbind(
  crossed(data = c("AirPassengers", "UKgas"), method = c("naive", "seasonal_naive")),
  crossed(data = c("Nile", "BJsales"), method = "drift")
), accuracy_case))

save_cases("ma", for_each_row(
  data.frame(order = c(4, 4, 5, 12), centre = c(TRUE, FALSE, TRUE, TRUE)),
  function(order, centre) list(data = "USAccDeaths", order = order, centre = centre, values = c(ma(USAccDeaths, order, centre)))
))

save_cases("decompose", for_each_row(
  crossed(data = c("USAccDeaths", "UKgas"), type = c("additive", "multiplicative")),
  function(data, type) {
    parts <- decompose(get(data), type)
    list(data = data, type = type, indices = parts$figure, trend = c(parts$trend), remainder = c(parts$random))
  }
))

save_cases("aggregate", list(list(data = "USAccDeaths", quarterly_means = c(aggregate(USAccDeaths, 4, mean)))))
