def test_flagged_account_is_not_mailed_and_is_counted(group):
    group.tables["flagged_accounts"] = [{"member_id": "m1", "reason": "setting"}]
    assert sorted(group.publish().lists()) == ["m0", "m2"]
    assert group.exported.removed["not a person (see flagged_accounts)"] == 1
