from Orange.classification import LogisticRegressionLearner, NaiveBayesLearner, TreeLearner
from Orange.data import Table
from Orange.widgets.widget import OWWidget

from orangecontrib.ischemia.widgets.owvalidate import OWValidate
from orangecontrib.ischemia.widgets.validate.pages import TABS


def scene() -> OWWidget:
    widget = OWValidate()
    widget.set_data(Table("heart_disease"))
    learners = {
        "Logistic Regression": LogisticRegressionLearner(max_iter=10_000),
        "Naive Bayes": NaiveBayesLearner(),
        "Tree": TreeLearner(max_depth=3),
    }
    for index, (name, learner) in enumerate(learners.items()):
        learner.name = name
        widget.insert_learner(index, learner)
    widget.control_panel.spins["margin"].setValue(5)
    widget.document_view.tabs.setCurrentIndex(list(TABS).index("roc"))
    widget.handleNewSignals()
    return widget
