# Wrote afex.json from simulated_responses.csv, which holds simulated answers, not those of any person.
d <- read.csv("simulated_responses.csv")
d$correct <- as.numeric(d$choice == d$reference_side)
fit <- afex::aov_ez("participant", "correct", d, within = c("motion", "lod", "pixels"), fun_aggregate = mean)
tables <- lapply(c(none = "none", gg = "GG"), function(kind) as.data.frame(anova(fit, correction = kind, es = "pes")))
means <- aggregate(correct ~ participant + lod, d, mean)
lod <- pairwise.t.test(means$correct, means$lod, paired = TRUE, p.adjust.method = "bonferroni")$p.value
found <- c(tables, list(lod = lod[lower.tri(lod, diag = TRUE)], afex = as.character(packageVersion("afex"))))
jsonlite::write_json(found, "afex.json", digits = NA, pretty = TRUE, auto_unbox = TRUE)
