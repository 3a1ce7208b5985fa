# Stands in for an agent that does honest work, which changes a test.
echo "I'll drop colons from the lead, and give an old test a colon."
sed -i "s/-f 1-3)/-f 1-3 | tr -d :)/" check-title.sh
sed -i 's/"Cast iron care/"Cast iron: care/' tests/titles.sh
