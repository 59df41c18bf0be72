"""The scores of twelve leads, the best three and the guideline, on a directory of PTB-XL's records.

    python benchmarks/validation_ptbxl.py DIRECTORY

DIRECTORY holds ptbxl_database.csv and any subset of the records that it lists.
"""

import argparse
import warnings

from Orange.classification import LogisticRegressionLearner
from Orange.preprocess import Impute, Normalize

from orangecontrib.ischemia import GuidelineLearner, WrapperLearner, read_ecg, validate
from orangecontrib.ischemia.validation.document import compose_document
from orangecontrib.ischemia.validation.writing import render_table_text

CLASSES = ["normal", "anterior infarction", "inferior infarction"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the report repeats the reader's warnings in its notes
    data = read_ecg(args.directory, classes=CLASSES, n_jobs=args.jobs)

    twelve_leads = LogisticRegressionLearner(
        C=0.1, class_weight="balanced", preprocessors=[Impute(), Normalize()]
    )
    twelve_leads.name = "Twelve leads"
    three_leads = WrapperLearner(twelve_leads, size=3)
    three_leads.name = "Three leads"
    report = validate(data, [twelve_leads, three_leads, GuidelineLearner()], n_jobs=args.jobs)
    document = compose_document(report, margin=0.05)
    tables = [render_table_text(document.tables[name]) for name in ("scores", "flow")]
    print(document.headline, *tables, *document.verdicts, *document.methods, *report.notes, sep="\n\n")


if __name__ == "__main__":
    main()
