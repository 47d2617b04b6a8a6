# %% [markdown]
# # Is a vendor's sentiment score worth paying for?
# The vendor sends a score from 0 to 100 for each story. Simulated data stands in for its file and for your prices:
# here prices react as news breaks and never afterwards.

# %%
import newsvane
from newsvane.studies.simulation import Scenario, simulate

market = simulate(Scenario(days=120, tickers=40, same=0.02))
feed = market.headlines().to_pandas()
vendor = feed[["ticker", "published_utc"]].assign(score=50 + 50 * feed["vendor_score"])
prices = market.prices.to_pandas()
print(vendor.head())

# %% [markdown]
# A signal needs only tickers, times and values. `neutral` is the score that means "no view".
# In a notebook, `result` on a line of its own shows the whole report.

# %%
result = newsvane.audit(vendor, prices, signal="score", neutral=50)
print(result)

# %% [markdown]
# The score separates returns on the day of the news, which is what the vendor's brochure shows.
# Nothing is left by the first session that one could trade.

# %%
spreads = result.spreads.to_pandas().query("basis == 'excess'").set_index("horizon")
print((10_000 * spreads[["estimate", "low", "high"]]).round(1))
print("Cannot claim:", *result.cannot_claim, sep="\n- ")

# %%
result.write("vendor-audit")
