"""Our methods through a real chat server.

    transformers serve HuggingFaceTB/SmolLM3-3B --dtype float32 --reasoning off --continuous-batching
    python benchmarks/served.py http://localhost:8000/v1

It needs Spider (`workbench data spider`). All questions are sent at once, for the server to batch.
"""

import argparse

import workbench as wb
from workbench.models import connection

MODEL = "openai:HuggingFaceTB/SmolLM3-3B"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("--method", default="qdecomp_intercol")
    parser.add_argument("--sample", type=int, default=40)
    arguments = parser.parse_args()
    connection.TIMEOUT_SECONDS = 3600  # on a processor, the last prompt waits long for its turn
    model, quiet = wb.load_model(MODEL, url=arguments.url), wb.Watch(on_notice=lambda notice: None)
    shop = wb.load_dataset("teaching").database("outdoor_shop")
    # The server reads the demonstrations once here, and then shares them between the questions.
    wb.ask("How many products are there?", shop, arguments.method, model, decoding={"max_tokens": 1}, watch=quiet)
    size = arguments.sample
    run = wb.run_questions("spider", sample=size, method=arguments.method, model=model, workers=size, watch=quiet)
    print(run.summary())
    print(f"{sum(result.prediction is not None for result in run.results)} of {size} replies hold SQL.")
