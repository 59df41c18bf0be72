import numpy as np
import pandas as pd
from Orange.data import Domain

from orangecontrib.ischemia.cli import main
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.study.writing import write_study
from orangecontrib.ischemia.tutorials.recipes.filters import FILTERS, build_workflow


def test_the_report_has_every_part_of_the_study_for_both_tasks(tmp_path):
    study = bundled_study()
    workflow = build_workflow()
    rows = np.concatenate([np.flatnonzero(value == study.Y)[:15] for value in (0, 1, 2)])
    small_domain = Domain(study.domain.attributes[4:7], study.domain.class_var, study.domain.metas)
    write_study(study[rows].transform(small_domain), tmp_path / "small.csv")
    reduced_settings = {
        "Study Data": {"source": 1, "path": {"relative": "small.csv"}},
        "Random Forest": {"n_estimators": 2},
        "Gradient Boosting": {"xgb_editor": {"n_estimators": 2}},
        "Curves": {"folds": 2},
    }
    for node in workflow.scheme.nodes:
        node.properties |= reduced_settings.get(node.title.partition(":")[0], {})
    (tmp_path / "small.ows").write_bytes(workflow.to_bytes())

    assert main(["run", str(tmp_path / "small.ows"), "--out", str(tmp_path)]) == 0

    def read_output_table(name):
        return pd.read_csv(next(tmp_path.glob(f"tables/??-{name}.csv")))

    for verb in ("detect", "locate"):
        assert set(FILTERS) < set(read_output_table(f"filters-{verb}-scores"))
        methods = read_output_table(f"curves-{verb}-curves").groupby("Learner")["Method"].nunique()
        assert methods.to_dict() == {"Gradient Boosting": 5, "Random Forest": 5, "SVM": 6}
        for search, learners in (("default", 3), ("classic", 1)):
            assert read_output_table(f"{search}-{verb}-curves")["Learner"].nunique() == learners
            assert len(read_output_table(f"{search}-{verb}-elimination-order")) == 3 * learners
